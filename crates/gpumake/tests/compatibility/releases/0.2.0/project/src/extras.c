#include <stdio.h>

#include <pinned.h>

int near(void);

int main(void) { printf("%d, %d, C %ld\n", PINNED, near(), __STDC_VERSION__); }
