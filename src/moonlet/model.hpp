#pragma once

// Whole models, for hosts: a raw table goes in, and labels or values come out.

#include "moonlet/assess/evaluator.hpp"
#include "moonlet/assess/summary.hpp"
#include "moonlet/fit/data_files.hpp"
#include "moonlet/fit/training_files.hpp"
#include "moonlet/model/model.hpp"
#include "moonlet/moonlet.hpp"
#include "moonlet/table/iris.hpp"
