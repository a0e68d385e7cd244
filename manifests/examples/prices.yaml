# On-demand list prices in USD for a node-hour, to copy into your config and correct.
# AWS: us-east-1 on 2026-07-20, and Azure: eastus on 2026-06-18, both as Karpenter's providers
# recorded them. Spot prices move too fast to list; a spot node is not priced until you add one.
prices:
  instanceTypes:
    g4dn.xlarge: {onDemand: 0.526}
    g4dn.12xlarge: {onDemand: 3.912}
    g5.xlarge: {onDemand: 1.006}
    g5.12xlarge: {onDemand: 5.672}
    g6.xlarge: {onDemand: 0.805}
    g6e.xlarge: {onDemand: 1.861}
    g7e.2xlarge: {onDemand: 3.363}
    p3.2xlarge: {onDemand: 3.06}
    p4d.24xlarge: {onDemand: 21.958}
    p4de.24xlarge: {onDemand: 27.447}
    p5.48xlarge: {onDemand: 55.04}
    p5en.48xlarge: {onDemand: 63.296}
    p6-b200.48xlarge: {onDemand: 113.933}
    Standard_NC4as_T4_v3: {onDemand: 0.526}
    Standard_NC6s_v3: {onDemand: 3.06}
    Standard_NV36ads_A10_v5: {onDemand: 3.20}
    Standard_NC24ads_A100_v4: {onDemand: 3.673}
    Standard_ND96asr_v4: {onDemand: 27.197}
    Standard_NC40ads_H100_v5: {onDemand: 6.98}
    Standard_ND96isr_H100_v5: {onDemand: 98.32}
