prices:
  instanceTypes:
    g6: {onDemand: 0,805}
