# Switch models. Each line is a key under `fabric.switch`, then its value and where that comes from.
# `type` is the fabric that the model belongs in. `like` starts from an earlier entry.

Trident3:
  type: [roce, vendor]
  buffer: [32MiB, Warner's buffer survey]
  cell: [256, SONiC]

Tomahawk3:
  type: [roce, vendor]
  buffer: [64MiB, Warner's buffer survey]
  cell: [254, SONiC]

Tomahawk4:
  type: [roce, vendor]
  buffer: [113620296, SONiC's buffer pool]
  cell: [254, derived from SONiC's buffer pool]

Tomahawk5:
  type: [roce, vendor]
  buffer: [165660324, SONiC's buffer pool]
  cell: [254, SONiC]

Spectrum-2:
  type: [roce, vendor]
  buffer: [34287552, SONiC's buffer pool]
  cell: [144, SONiC]
  pfc.alpha_base: [0.00390625, mstflint's register descriptions]

Spectrum-3:
  like: Spectrum-2
  buffer: [60817392, SONiC's buffer pool]

Spectrum-4:
  type: [roce, vendor]
  buffer: [158229504, SONiC's buffer pool]
  cell: [192, SONiC]
  pfc.alpha_base: [0.00390625, mstflint's register descriptions]

CE8855:
  type: [roce, vendor]
  buffer: [34078720, largest queue limit in the Huawei CloudEngine reference; the true size was not found]
  cell: [320, Huawei CloudEngine reference]
  pfc.xon_offset: [6KB, Huawei CloudEngine reference]

CE6885:
  like: CE8855

Quantum:
  type: [infiniband, vendor]
  latency: [130ns, second-hand upper bound for HDR]
