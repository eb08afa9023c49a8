<?xml version="1.0"?>
<!-- The body that Bullet moves: a frictionless sphere. x is forward, y is left, z is up. -->
<robot name="character">
  <link name="body">
    <contact>
      <lateral_friction value="0"/>
      <restitution value="0"/>
    </contact>
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.1" ixy="0" ixz="0" iyy="0.1" iyz="0" izz="0.1"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.5"/></geometry>
    </collision>
  </link>
</robot>
