// Stands in for a sensor, and for whoever labels its readings. The flowers are from Anderson's
// table, but this gauge reads every petal too long, which the model from the host does not expect.
#pragma once

struct FieldSample {
  float measurements[4];
  int species;  // An index into iris_labels.
};

constexpr float kGaugeError = 1.5f;

constexpr FieldSample kFieldSamples[] = {
    {{5.1f, 3.5f, 1.4f + kGaugeError, 0.2f}, 0}, {{7.0f, 3.2f, 4.7f + kGaugeError, 1.4f}, 1},
    {{6.3f, 3.3f, 6.0f + kGaugeError, 2.5f}, 2}, {{4.9f, 3.0f, 1.4f + kGaugeError, 0.2f}, 0},
    {{6.4f, 3.2f, 4.5f + kGaugeError, 1.5f}, 1}, {{5.8f, 2.7f, 5.1f + kGaugeError, 1.9f}, 2},
    {{4.7f, 3.2f, 1.3f + kGaugeError, 0.2f}, 0}, {{6.9f, 3.1f, 4.9f + kGaugeError, 1.5f}, 1},
    {{7.1f, 3.0f, 5.9f + kGaugeError, 2.1f}, 2}, {{4.6f, 3.1f, 1.5f + kGaugeError, 0.2f}, 0},
    {{5.5f, 2.3f, 4.0f + kGaugeError, 1.3f}, 1}, {{6.3f, 2.9f, 5.6f + kGaugeError, 1.8f}, 2},
};
