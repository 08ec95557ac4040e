#pragma once

#include <streampca/adaptive_monitor.hpp>
#include <streampca/build_info.hpp>
#include <streampca/checkpoint.hpp>
#include <streampca/errors.hpp>
#include <streampca/incremental_pca.hpp>
#include <streampca/latest_model.hpp>
#include <streampca/model.hpp>
#include <streampca/monitor.hpp>
#include <streampca/option_list.hpp>
#include <streampca/options.hpp>
#include <streampca/refine.hpp>
#include <streampca/threads.hpp>
#include <streampca/windowed_pca.hpp>
