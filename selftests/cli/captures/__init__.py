# SPDX-License-Identifier: GPL-2.0
"""Makes capture files whose losses are known, and runs pktdiff on them."""
