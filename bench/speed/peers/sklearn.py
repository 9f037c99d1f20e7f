import sys

import numpy as np
import sklearn
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from ..case import Array
from ..trial import Trial
from ..workloads import LEARNING_RATE
from . import Job, chunks


def prepare(trial: Trial) -> Job:
    w = trial.case.workload
    threadpool_limits(trial.threads)
    sklearn.set_config(assume_finite=True)
    x, y = trial.case.inputs(), trial.case.targets()
    classifies = w.trains and w.loss == "cross_entropy"
    model = (MLPClassifier if classifies else MLPRegressor)(
        hidden_layer_sizes=w.dims[1:-1],
        activation=w.activation,
        alpha=0.0,
        batch_size=w.batch or "auto",
        learning_rate_init=LEARNING_RATE,
        max_iter=w.checked_epochs,
        n_iter_no_change=sys.maxsize,
        random_state=np.random.RandomState(0),
    )
    if not w.trains:
        model.fit(x[:1], np.zeros((1, w.dims[-1]), np.float32))
        model.coefs_, model.intercepts_ = map(list, zip(*trial.case.layers(), strict=True))
        pieces = chunks(x, trial.variant)
        return Job(lambda: [model.predict(piece) for piece in pieces], model.predict)

    def outputs(rows: Array) -> Array:
        if not classifies:
            return np.asarray(model.predict(rows))
        logits = np.full((len(rows), w.dims[-1]), -np.inf)
        logits[:, model.classes_] = model.predict_log_proba(rows)
        return logits

    if w.checked_epochs > 2:  # many short epochs in a call, to spread the cost of its checks
        return Job(lambda: model.fit(x, y), outputs, w.checked_epochs)
    classes = {"classes": np.arange(w.dims[-1])} if classifies else {}
    return Job(lambda: model.partial_fit(x, y, **classes), outputs)
