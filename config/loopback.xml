<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on 127.0.0.1 alone. Ordinary ROS nodes on the same machine still reach it. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <sendBufferSize>4194304</sendBufferSize>
        <receiveBufferSize>4194304</receiveBufferSize>
        <maxInitialPeersRange>32</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports><transport_id>loopback</transport_id></userTransports>
        <builtin>
          <!-- A newcomer that misses the first greeting waits for the next: 3 s by default. -->
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
          </discovery_config>
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
        </builtin>
      </rtps>
    </participant>
    <!-- Likewise for a message that came before its reader knew the writer. -->
    <data_writer profile_name="prompt" is_default_profile="true">
      <times><heartbeatPeriod><sec>0</sec><nanosec>200000000</nanosec></heartbeatPeriod></times>
    </data_writer>
  </profiles>
</dds>
