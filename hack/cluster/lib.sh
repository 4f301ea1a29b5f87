# shellcheck shell=bash disable=SC2034,SC2154
# What the inside and the outside of a node agree on.

state=$cache/cluster
first_node=local
# All nodes and pods share one Ethernet segment, 10.244.0.0/16. Node N is 10.244.N.1 and its pods follow it.
first_node_ip=10.244.0.1
# The address of the kubernetes Service, the only Service that works here.
api_ip=10.96.0.1
PATH=$PATH:/usr/sbin:/sbin
