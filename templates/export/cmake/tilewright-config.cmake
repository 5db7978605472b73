# Defines tilewright::tilewright, tilewright::static and tilewright::platform.
include("${CMAKE_CURRENT_LIST_DIR}/tilewright-targets.cmake")
