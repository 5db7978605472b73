/* libFuzzer's entry. Without libFuzzer, each line of standard input goes through it, and the
 * number of those that were valid is printed. */
#include "fuzz.h"

static int valid_count;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = calloc(size + 1, 1);
    MUST(input);
    memcpy(input, data, size);
    valid_count += accepts(input);
    free(input);
    return 0;
}

#ifndef WITH_LIBFUZZER
int main(void)
{
    char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        fprintf(stderr, "input: %s", line); /* So that the last one names the culprit. */
        LLVMFuzzerTestOneInput((const uint8_t *)line, strcspn(line, "\n"));
    }
    printf("%d\n", valid_count);
    return 0;
}
#endif
