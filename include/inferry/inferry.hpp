#pragma once

#include "inferry/converter.hpp"
#include "inferry/dlpack.hpp"
#include "inferry/draw.hpp"
#include "inferry/error.hpp"
#include "inferry/executor.hpp"
#include "inferry/model.hpp"
#include "inferry/preprocess.hpp"
#include "inferry/serve.hpp"
#include "inferry/session.hpp"
#include "inferry/system.hpp"
#include "inferry/tensor.hpp"
