/* Converts a file in the environment's locale, and shows how that prints a half. Usage: locale SOURCE TARGET */
#include <locale.h>

#include "check.h"

int main(int argc, char **argv) {
    spt_tensor *tensor, *again;
    CHECK(argc == 3 && setlocale(LC_ALL, ""));
    CHECK(spt_load(argv[1], NULL, NULL, &tensor, NULL) == SPT_OK && spt_save(argv[2], tensor, NULL, NULL) == SPT_OK);
    CHECK(spt_load(argv[2], NULL, NULL, &again, NULL) == SPT_OK && digest(again) == digest(tensor));
    printf("%.1f\n", 0.5);
    return 0;
}
