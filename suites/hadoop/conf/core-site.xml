<?xml version="1.0"?>
<configuration>
  <!-- Hadoop reads paths as URIs and as lists, so it is spared the spaces and commas of the scratch folder's name. -->
  <property name="hadoop.tmp.dir" value="/proc/self/cwd/tmp"/>
  <!-- The kernel chooses the NameNode's port, and its clients replace this. -->
  <property name="fs.defaultFS" value="hdfs://127.0.0.1:0"/>
  <!-- A daemon that has died will not come back. -->
  <property name="ipc.client.connect.max.retries" value="0"/>
  <!-- No `id` or `du` is to run during a measurement. -->
  <property name="hadoop.user.group.static.mapping.overrides" value="mitpack=supergroup"/>
  <property name="fs.du.interval" value="86400000"/>
  <!-- Jetty would start threads in proportion to the CPUs. -->
  <property name="hadoop.http.acceptor.count" value="1"/>
  <property name="hadoop.http.selector.count" value="1"/>
</configuration>
