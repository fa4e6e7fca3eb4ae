#include "client/cli/cli.h"

int main(int argc, char **argv) {
    return frl_client_main(argc, argv);
}
