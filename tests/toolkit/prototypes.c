/* Compiles only if each header declares its operators exactly as Huawei's manuals do. */
#include "aclnnop/aclnn_add.h"

#define EXPECT_OPERATOR(name, ...)                                           \
  aclnnStatus (*name##_phase_one)(__VA_ARGS__, uint64_t*, aclOpExecutor**) = \
      name##GetWorkspaceSize;                                                \
  aclnnStatus (*name##_phase_two)(void*, uint64_t, aclOpExecutor*, aclrtStream) = name

EXPECT_OPERATOR(aclnnAdd, const aclTensor*, const aclTensor*, const aclScalar*, aclTensor*);
EXPECT_OPERATOR(aclnnInplaceAdd, const aclTensor*, const aclTensor*, const aclScalar*);

#include "aclnnop/aclnn_sub.h"
EXPECT_OPERATOR(aclnnSub, const aclTensor*, const aclTensor*, const aclScalar*, aclTensor*);
EXPECT_OPERATOR(aclnnInplaceSub, aclTensor*, const aclTensor*, const aclScalar*);

#include "aclnnop/aclnn_addcdiv.h"
EXPECT_OPERATOR(aclnnAddcdiv, const aclTensor*, const aclTensor*, const aclTensor*,
                const aclScalar*, const aclTensor*);
EXPECT_OPERATOR(aclnnInplaceAddcdiv, const aclTensor*, const aclTensor*, const aclTensor*,
                const aclScalar*);

#include "aclnnop/aclnn_x_log_y_scalar_other.h"
EXPECT_OPERATOR(aclnnXLogYScalarOther, const aclTensor*, const aclScalar*, aclTensor*);
EXPECT_OPERATOR(aclnnInplaceXLogYScalarOther, aclTensor*, const aclScalar*);

#include "aclnnop/aclnn_le_scalar.h"
EXPECT_OPERATOR(aclnnLeScalar, const aclTensor*, const aclScalar*, aclTensor*);
EXPECT_OPERATOR(aclnnInplaceLeScalar, aclTensor*, const aclScalar*);

int32_t* status_is_int32 = (aclnnStatus*)0;

int main(void) { return 0; }
