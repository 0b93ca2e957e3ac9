#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {

const Pipeline& StandardPipeline() {
  static const Pipeline kPipeline = {
      .passes =
          {
              {"remove_dead_steps", RemoveDeadSteps},
              {"fold_batch_norm", FoldBatchNorm},
              {"choose_layout", ChooseLayout},
              {"remove_views", RemoveViews},
              {"move_integers", MoveIntegers},
              {"use_integer_products", UseIntegerProducts},
              {"fold_constants", FoldConstants},
              {"fuse_bias", FuseBias},
              {"fuse_residual", FuseResidual},
              {"fuse_activation", FuseActivation},
              {"fuse_quantize", FuseQuantize},
              {"use_winograd", UseWinograd},
              {"prepack_weights", PrepackWeights},
              {"fuse_rows", FuseRows},
              {"parallelize", Parallelize},
              {"reuse_buffers", ReuseBuffers},
          },
      .select_kernel = SelectKernel,
  };
  return kPipeline;
}

}  // namespace lockstep::runtime
