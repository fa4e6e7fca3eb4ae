#include "server/supervisor_heirs.h"

static void set_heir(frl_remote_lease *lease, frl_member *heir) {
    if (lease->heir)
        lease->heir->promised--;
    lease->heir = heir;
    if (heir)
        heir->promised++;
}

// Of those promised to `heir`, which may be nobody, one that is changing hands anyway, or else the last.
static frl_remote_lease *easiest_to_move(frl_remote_lease *leases, int count, const frl_member *heir) {
    frl_remote_lease *found = NULL;
    for (frl_remote_lease *lease = leases; lease < leases + count; lease++) {
        if (lease->heir == heir && (!heir || lease->holder != heir || lease->recalled))
            return lease;
        found = lease->heir == heir ? lease : found;
    }
    return found;
}

void frl_name_heirs(frl_member *members, frl_remote_lease *leases, int count) {
    for (int i = 0; i < count; i++)
        if (leases[i].heir && leases[i].heir->withdrawn)
            set_heir(&leases[i], NULL);
    for (;;) {
        frl_member *poorest = NULL;
        frl_member *richest = members;
        for (frl_member *member = members; member; member = member->next) {
            if (!member->withdrawn && (!poorest || member->promised < poorest->promised))
                poorest = member;
            if (member->promised > richest->promised)
                richest = member;
        }
        frl_remote_lease *orphan = easiest_to_move(leases, count, NULL);
        if (!poorest || (!orphan && richest->promised - poorest->promised <= 1))
            return;
        set_heir(orphan ? orphan : easiest_to_move(leases, count, richest), poorest);
    }
}
