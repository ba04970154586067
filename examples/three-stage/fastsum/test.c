#include "fastsum.h"

int main(void) { return fastsum((float[]){1, 2, 3}, 3) != 6; }
