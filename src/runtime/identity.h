// What Foothill says when asked which release and which hardware it is.
#pragma once

#include <span>
#include <string_view>

#include "acl/acl_rt.h"

namespace foothill::runtime {

std::string_view foothill_version();

aclCANNPackageVersion package_version(int package);
// By a name such as "runtime", in any letter case.
aclCANNPackageVersion package_version(std::string_view package);

std::span<const aclCannAttr> cann_attributes();
bool has_cann_attribute(int attribute);

int64_t device_attribute(int64_t device, int attribute);  // An aclrtDevAttr.
int64_t device_capability(int64_t device, int info);      // An aclDeviceInfo.
aclrtUuid device_uuid(int device);

}  // namespace foothill::runtime
