<?xml version="1.0"?>
<configuration>
  <!-- Without YARN, tasks are threads of the client. -->
  <property name="mapreduce.framework.name" value="local"/>
  <!-- These would be in /tmp. -->
  <property name="mapreduce.jobtracker.staging.root.dir" value="${hadoop.tmp.dir}/staging"/>
  <property name="mapreduce.jobtracker.system.dir" value="${hadoop.tmp.dir}/system"/>
  <!-- TestDFSIO's timer runs until the client sees that the job is over, and it would look once a second. -->
  <property name="mapreduce.client.progressmonitor.pollinterval" value="10"/>
  <property name="mapreduce.client.completion.pollinterval" value="10"/>
  <!-- A task's output is five numbers, for which it would clear a buffer of 100 MiB. -->
  <property name="mapreduce.task.io.sort.mb" value="1"/>
</configuration>
