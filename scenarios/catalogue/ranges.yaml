# The errors behind each prediction's range, as `./dev refit` and `./dev training` write them. docs/models/ranges.md
# explains them. A line has the logarithm of the factor by which one cluster in ten is faster, the same for slower,
# and the number of clusters that the two were fitted to. With 0 they are assumed.

# A collective within a host or an NVLink domain, by its size.
node_1KiB: [0.142, 0.141, 15]
node_4MiB: [0.120, 0.208, 16]
node_64MiB: [0.062, 0.091, 16]
node_1GiB: [0.032, 0.052, 18]

# One over the network.
network_1KiB: [0.250, 0.945, 14]
network_4MiB: [0.118, 0.582, 16]
network_64MiB: [0.096, 0.250, 16]
network_1GiB: [0.044, 0.273, 19]

# What each kind of collective adds. PAT counts as a ring.
ring: [0.017, 0.026, 22]
tree: [0.036, 0.063, 11]
nvls: [0.032, 0.132, 12]
sharp: [0.083, 0.114, 2]
p2p: [0.303, 0.096, 11]

# GPUs of a host that have no NVLink between them.
pcie_cards: [0.176, 0.255, 2]

# A process that drives several GPUs.
one_process: [0.060, 0.131, 5]

# What that adds between hosts, and ever less to calls of over half a millisecond.
one_process_network: [0.048, 1.182, 2]

# A GPU that borrows its timings; half of it for one that was only fitted.
other_gpu: [0.076, 0.106, 2]

# Each doubling of the hosts beyond the most that were measured.
scale: [0.040, 0.100, 0]

# The time in queues, pauses and rate control.
congestion: [0.300, 0.400, 3]

# The time that recovery from loss takes.
loss: [0.500, 0.900, 0]

# TCP between hosts.
sockets: [0.500, 0.600, 0]

# Each other thing that no measurement covers, such as Ultra Ethernet.
unmeasured: [0.057, 0.169, 3]

# Plain writes, and the part of their time that is latency.
flows: [0.030, 0.150, 0]
flow_latency: [0.300, 0.500, 0]

# The factor by which a profile narrows what it has measured.
profile: [0.721, 0.660, 13]

# A generated step's computing: what a calibration removes.
computing: [0.100, 0.100, 0]

# What it leaves, which is all that a recorded step has.
known_computing: [0.050, 0.050, 0]

# What a GPU without published steps adds.
other_computing: [0.120, 0.200, 0]

# A change: the share of its effect that is uncertain.
effect: [0.125, 0.125, 8]

# The share of a side's spread that is left where the other side runs otherwise.
other_choice: [0.909, 0.909, 8]
