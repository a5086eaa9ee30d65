#include <stdio.h>
#include <stdlib.h>

#include "about.h"
#include "copied.h"
#include "kept.h"
#include "texts.h"

int plain(void);

int main(int count, char** words) {
  if (count > 1) return printf("%s%s\n", words[1], getenv("KEPT_MARK") ? "!" : "") < 0;
  printf("%s, C %ld, C++ %ld, %s", ABOUT, __STDC_VERSION__, kept_standard(), PRICE);
  printf(", %d and %d, %d", plain(), PLAIN_VALUE, texts_multiply[texts_multiply_size]);
#ifdef LOUD
  printf(", loud");
#endif
#if defined(SMALL) && defined(__OPTIMIZE_SIZE__) && !defined(NDEBUG)
  printf(", small");
#endif
  puts("");
}
