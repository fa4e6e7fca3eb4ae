#include "client/actor/actor.h"

int main(int argc, char **argv) {
    return frl_actor_main(argc, argv, frl_builtin_envs());
}
