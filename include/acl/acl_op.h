/* The older aclop interface. Foothill has none of its calls; use the aclnn operators. */
#ifndef FOOTHILL_ACL_ACL_OP_H_
#define FOOTHILL_ACL_ACL_OP_H_

#include "acl_rt.h"

#endif
