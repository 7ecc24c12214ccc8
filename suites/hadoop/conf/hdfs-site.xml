<?xml version="1.0"?>
<configuration>
  <!-- Four listeners. fs.defaultFS names a fifth, and the DataNode's inner web server is always on localhost. -->
  <property name="dfs.namenode.http-address" value="127.0.0.1:0"/>
  <property name="dfs.datanode.address" value="127.0.0.1:0"/>
  <property name="dfs.datanode.ipc.address" value="127.0.0.1:0"/>
  <property name="dfs.datanode.http.address" value="127.0.0.1:0"/>
  <property name="dfs.datanode.hostname" value="localhost"/>
  <!-- There is one DataNode, however busy it is. -->
  <property name="dfs.replication" value="1"/>
  <property name="dfs.namenode.redundancy.considerLoad" value="false"/>
  <!-- A block is on the device before its writer hears that it is written. -->
  <property name="dfs.datanode.synconclose" value="true"/>
  <!-- A writer that closes a file before the NameNode knows of its last block would sleep for 400 ms. -->
  <property name="dfs.client.block.write.locateFollowingBlock.initial.delay.ms" value="2"/>
  <property name="dfs.client.block.write.locateFollowingBlock.retries" value="14"/>
  <!-- With one copy of each block, a read that failed would only fail again. -->
  <property name="dfs.client.max.block.acquire.failures" value="0"/>
  <!-- Each trial waits for its blocks to be deleted, which takes one of each interval. -->
  <property name="dfs.heartbeat.interval" value="200ms"/>
  <property name="dfs.namenode.redundancy.interval.seconds" value="200ms"/>
  <!-- Scanners would read blocks during a measurement, and into the page cache. -->
  <property name="dfs.datanode.scan.period.hours" value="-1"/>
  <property name="dfs.datanode.directoryscan.interval" value="-1"/>
</configuration>
