#include "kept_export.h"

#ifdef __cplusplus
extern "C"
#endif
KEPT_API long kept_standard(void);
