#!/bin/bash
# Usage: steps.sh serve DISKS | steps.sh evict|write|read FILES MIB MAPS
# HADOOP names the folder that install.sh filled.
set -euo pipefail

# Usage: become_java HEAP CLASS ARGUMENT...
become_java() {
    local options=(
        "-Xms$1" "-Xmx$1" -XX:+UseSerialGC
        # In runs of seconds the optimising compiler would compete with the I/O for the CPUs.
        -XX:TieredStopAtLevel=1
        # The jars are pinned by their hashes, and verifying their classes slows every start.
        -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote
        # Without its native library Hadoop runs chmod for each local file. This way that takes one exec, not two.
        -Djdk.lang.Process.launchMechanism=vfork
        # These two would make files in /tmp, whatever java.io.tmpdir says.
        -XX:-UsePerfData -XX:+DisableAttachMechanism
        -Djava.io.tmpdir=/proc/self/cwd -Duser.home=/proc/self/cwd -Duser.name=mitpack
        -Djdk.net.hosts.file=hosts -Djava.net.preferIPv4Stack=true
    )
    exec "$HADOOP/jre/bin/java" "${options[@]}" -cp "conf:$HADOOP/classes:$HADOOP/jars/*" "${@:2}"
}

# HDFS is of no use with one daemon, so the service ends with the first that does.
serve() {
    become_java 256m Daemon namenode &
    become_java 256m Daemon datanode "$1" &
    wait -n || true
    echo "a daemon of HDFS has ended" >&2
    for daemon in $(jobs -pr); do
        kill "$daemon"
    done
    exit 1
}

# The first trial writes the files that all will read. Dirty pages would stay, but the DataNode has synced its blocks.
evict() {
    if [ ! -e service/laid-out ]; then
        (become_java 512m Trial lay-out "$@")
        touch service/laid-out
    fi
    find -L service/disks -name 'blk_*' -size +1 -print0 |
        xargs -0 -I BLOCK dd if=BLOCK iflag=nocache count=0 status=none
}

# Hadoop looks up the host's name. With this file that works everywhere, and asks no name server.
echo "127.0.0.1 localhost $HOSTNAME" >hosts
case $1 in
serve) serve "$2" ;;
evict) evict "${@:2}" ;;
*) become_java 512m Trial "$@" ;;
esac
