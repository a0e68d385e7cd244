# An example of your own prices, in USD for a node-hour. They come before OpenCost's and the built-in
# list prices, which still cover every other type. These are the demo's nodes.
prices:
  instanceTypes:
    g6.xlarge: {onDemand: 0.805}
    p4de.24xlarge: {onDemand: 27.447}
    Standard_NC24ads_A100_v4: {onDemand: 3.673}
