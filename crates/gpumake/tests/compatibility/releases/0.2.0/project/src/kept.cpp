#include "kept.h"

long kept_standard() { return __cplusplus; }
