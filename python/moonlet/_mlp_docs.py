"""The parts of the docstrings that `MLPClassifier` and `MLPRegressor` share."""

from inspect import cleandoc
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_PARAMETERS = """\
hidden_layer_sizes : int or sequence of int, default=(100,)
    The width of each hidden layer.
activation : str, default="relu"
    "relu", "tanh", "logistic" or "identity"; also "leaky_relu", "gelu", "gelu_tanh", "silu",
    "elu" or "softplus".
solver : {"adam", "sgd", "lbfgs"}, default="adam"
    "lbfgs" looks at all rows in each step, which suits small data.
alpha : float, default=0.0001
    The L2 penalty on `coefs_`. It is divided by the total weight of the batch.
batch_size : int or "auto", default="auto"
    Rows in a step; "auto" is 200, or all of them if there are fewer.
learning_rate : {"constant", "invscaling", "adaptive"}, default="constant"
    For "sgd". "invscaling" divides the first rate by (t_ + 1) ** power_t after each epoch.
    "adaptive" divides the rate by 5 where training would stop, until it is 1e-6 or less.
learning_rate_init : float, default=0.001
    The first learning rate.
power_t : float, default=0.5
    The exponent of "invscaling".
max_iter : int, default=200
    The most epochs, or iterations of "lbfgs".
shuffle : bool, default=True
    Whether each epoch takes the rows in a new order.
random_state : int, RandomState or None, default=None
    Decides the first weights, the validation rows, the shuffles and dropout.
tol : float, default=1e-4
    The least gain that counts as progress; for "lbfgs", the gradient at which it stops.
verbose : bool, default=False
    Print a line for each iteration.
warm_start : bool, default=False
    Whether `fit` goes on from the present weights.
momentum : float, default=0.9
nesterovs_momentum : bool, default=True
    For "sgd".
early_stopping : bool, default=False
    Hold out rows, stop by their accuracy or R², and end on the best weights.
validation_fraction : float, default=0.1
    The share of rows that `early_stopping` holds out.
beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
    For "adam".
n_iter_no_change : int, default=10
    Stop after more than this many epochs in a row without progress.
max_fun : int, default=15000
    The most evaluations of the loss by "lbfgs".
dropout : float, default=0.0
    The share of each hidden layer's outputs that training zeroes.
n_jobs : int or None, default=None
    Threads. None is every core, or one in a worker process. It never changes a result."""

_ATTRIBUTES = """\
coefs_, intercepts_ : list of float32 ndarray
    Each layer's [inputs, outputs] weights, and its biases. They may be changed or replaced.
loss_, best_loss_ : float
    The last and the lowest training loss, with the penalty.
loss_curve_ : list of float
    The training loss of each epoch.
validation_scores_ : list of float or None
best_validation_score_ : float or None
    With `early_stopping`, the held-out score of each epoch, and the best.
n_iter_ : int
    The iterations of the last call.
t_ : int
    The rows that the solver has seen.
n_layers_, n_outputs_, n_features_in_ : int
feature_names_in_ : ndarray of str
    Only if X had names for its columns.
out_activation_ : str"""


def with_shared_docs(cls: _Class) -> _Class:
    if cls.__doc__:  # Absent under python -OO.
        docs = cleandoc(cls.__doc__)
        cls.__doc__ = docs.replace("{parameters}", _PARAMETERS).replace("{attributes}", _ATTRIBUTES)
    return cls
