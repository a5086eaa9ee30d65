#ifdef __cplusplus
extern "C"
#endif
int blas_status(void);
