#ifdef PRESENT
#define ANSWER (BASE + 2)
#endif
