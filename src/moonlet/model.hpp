#pragma once

// Whole models, for hosts: a raw table goes in, and labels or values come out.

#include "moonlet/model/data_files.hpp"
#include "moonlet/model/evaluator.hpp"
#include "moonlet/model/iris.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/model/summary.hpp"
#include "moonlet/model/training_files.hpp"
#include "moonlet/moonlet.hpp"
