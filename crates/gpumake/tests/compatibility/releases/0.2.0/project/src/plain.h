#ifndef PLAIN_VALUE
#define PLAIN_VALUE 7
#endif
