<?xml version="1.0" encoding="UTF-8"?>
<!-- For simulated robots. Lockstep needs messages to arrive in the order in which they were sent,
     and the default 512 kB of shared memory drops parts of an image and sends them again later. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>65500</maxMessageSize>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="simulation" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
  <publisher profile_name="prompt_repairs" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod>
    </times>
  </publisher>
</profiles>
