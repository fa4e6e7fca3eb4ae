#include "core/policy/ports.h"

const char *frl_policy_program_name(frl_policy_mode mode) {
    static const char *const names[FRL_POLICY_MODES] = {"act", "explore", "explore_uniformly"};
    return names[mode];
}

frl_state_def frl_port_definition(frl_port port, const frl_spaces *spaces) {
    const frl_state_def ports[FRL_PORTS] = {
        [FRL_PORT_OBSERVATION] = {"port.observation", FRL_F32, .cols = spaces->observation_size},
        [FRL_PORT_KEY] = {"port.key", FRL_I32, .cols = 2},
        [FRL_PORT_ACTION] = {"port.action", FRL_F32, .cols = spaces->action.size},
        [FRL_PORT_STORED_ACTION] = {"port.stored_action", FRL_F32, .cols = spaces->action.size},
        [FRL_PORT_LOG_PROB] = {"port.log_prob", FRL_F32, .cols = 1},
        [FRL_PORT_STEP] = {"port.step", FRL_F32, .cols = 1},
        [FRL_PORT_HELD_KEY] = {"port.held_key", FRL_I32, .cols = 2},
        [FRL_PORT_MEMORY] = {"port.memory", FRL_F32, .cols = 0}, // as wide as the policy needs
    };
    frl_state_def def = ports[port];
    def.members = 1;
    def.rows = FRL_POLICY_ROWS;
    return def;
}
