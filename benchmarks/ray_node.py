"""python ray_node.py ADDRESS GPUS: one more Ray node, which runs until it is terminated.

`ray start --address` refuses to run while Ray is kept to loopback. This starts a node as Ray's own
`ray.cluster_utils.Cluster.add_node` does.
"""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    address, gpus = sys.argv[1:]
    settings = RayParams(
        gcs_address=address,
        node_ip_address="127.0.0.1",
        num_cpus=1,
        num_gpus=int(gpus),
        object_store_memory=100_000_000,
        include_log_monitor=False,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
    )
    node = Node(settings, head=False)
    print("started", flush=True)
    signal.pause()
