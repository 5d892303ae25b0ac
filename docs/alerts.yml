# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for the output of `pktdiff metrics`.
groups:
  - name: pktdiff
    rules:
      # The weights allow for sampling, so the ratio holds under overload.
      # A revoked packet is in seen twice.
      - alert: PktdiffPacketLoss
        expr: >
          rate(pktdiff_lost_weight_total[5m])
          / (rate(pktdiff_seen_total[5m]) - rate(pktdiff_ignored_total[5m])
          - rate(pktdiff_revoked_total[5m]))
          > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the packets on
            {{ $labels.name }} of {{ $labels.monitor }} are lost
      - alert: PktdiffBlind
        expr: >
          rate(pktdiff_unverified_total[5m]) + rate(pktdiff_overflow_total[5m])
          > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ $labels.monitor }} cannot judge every packet on
            {{ $labels.name }}
