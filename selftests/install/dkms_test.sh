#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make install" from a clone, on a machine that has DKMS.
# shellcheck source=selftests/install/lib.sh
. "$(dirname "$0")/lib.sh"

prepare()
{
	make_clone && prepare_dkms
}

in_guest prepare

ktap_set_plan 6
check "DKMS installs" dpkg -i --no-triggers "$WORK"/dkms_*.deb
check "make install" make -C "$WORK/clone" install
check "DKMS built the module" built_by_dkms
check "watch loads the module and finds a loss" loads_itself_and_finds_loss
check "make uninstall" make -C "$WORK/clone" uninstall
check "nothing is left" nothing_is_left
ktap_finished
