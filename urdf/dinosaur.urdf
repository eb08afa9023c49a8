<?xml version="1.0"?>
<!-- The avatar: it is only ever posed and drawn. x is forward, y is left, z is up, and the origin is
     the collider's centre, 0.5 m above the feet. PyBullet's window gives a link one colour, so each
     colour of a part is a link of its own. -->
<robot name="dinosaur">
  <material name="skin"><color rgba="0.13 0.74 0.55 1"/><specular rgb="0 0 0"/></material>
  <material name="dark_skin"><color rgba="0.08 0.58 0.46 1"/><specular rgb="0 0 0"/></material>
  <material name="cream"><color rgba="1 0.93 0.7 1"/><specular rgb="0 0 0"/></material>
  <material name="spikes"><color rgba="1 0.45 0.16 1"/><specular rgb="0 0 0"/></material>
  <material name="white"><color rgba="1 1 1 1"/><specular rgb="0 0 0"/></material>
  <material name="black"><color rgba="0.06 0.07 0.1 1"/><specular rgb="0 0 0"/></material>
  <material name="shoes"><color rgba="0.93 0.2 0.3 1"/><specular rgb="0 0 0"/></material>

  <link name="hips"/>

  <joint name="torso" type="continuous">
    <parent link="hips"/><child link="torso"/><axis xyz="0 1 0"/>
  </joint>
  <link name="torso">
    <visual><origin xyz="0.06 0 0.14" rpy="0 -0.65 0"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.38 0.26 0.28"/></geometry></visual>
    <visual><origin xyz="0.24 0 0.42" rpy="0 0.3 0"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.16 0.16 0.24"/></geometry></visual>
  </link>

  <joint name="belly" type="fixed">
    <parent link="torso"/><child link="belly"/>
  </joint>
  <link name="belly">
    <visual><origin xyz="0.13 0 0.1" rpy="0 -0.8 0"/><material name="cream"/>
      <geometry><mesh filename="ball.obj" scale="0.33 0.2 0.24"/></geometry></visual>
  </link>

  <joint name="back_spikes" type="fixed">
    <parent link="torso"/><child link="back_spikes"/>
  </joint>
  <link name="back_spikes">
    <visual><origin xyz="0.1 0 0.47" rpy="0 -1 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.09 0.05 0.17"/></geometry></visual>
    <visual><origin xyz="-0.03 0 0.37" rpy="0 -0.6 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.11 0.06 0.22"/></geometry></visual>
    <visual><origin xyz="-0.18 0 0.25" rpy="0 -0.8 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.11 0.06 0.22"/></geometry></visual>
  </link>

  <joint name="head" type="continuous">
    <parent link="torso"/><child link="head"/><origin xyz="0.28 0 0.6"/><axis xyz="0 1 0"/>
  </joint>
  <link name="head">
    <visual><origin xyz="0.04 0 0.08"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.23 0.2 0.2"/></geometry></visual>
    <visual><origin xyz="0.26 0 0.05"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.25 0.165 0.13"/></geometry></visual>
    <visual><origin xyz="0.08 0.115 0.22"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.09 0.075 0.085"/></geometry></visual>
    <visual><origin xyz="0.08 -0.115 0.22"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.09 0.075 0.085"/></geometry></visual>
  </link>

  <joint name="crest" type="fixed">
    <parent link="head"/><child link="crest"/>
  </joint>
  <link name="crest">
    <visual><origin xyz="-0.03 0 0.25" rpy="0 -0.4 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.07 0.04 0.14"/></geometry></visual>
    <visual><origin xyz="-0.14 0 0.14" rpy="0 -1.1 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.08 0.045 0.15"/></geometry></visual>
  </link>

  <joint name="eyes_and_teeth" type="fixed">
    <parent link="head"/><child link="eyes_and_teeth"/>
  </joint>
  <link name="eyes_and_teeth">
    <visual><origin xyz="0.11 0.145 0.205"/><material name="white"/>
      <geometry><mesh filename="ball.obj" scale="0.072 0.06 0.072"/></geometry></visual>
    <visual><origin xyz="0.11 -0.145 0.205"/><material name="white"/>
      <geometry><mesh filename="ball.obj" scale="0.072 0.06 0.072"/></geometry></visual>
    <visual><origin xyz="0.22 0.13 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
    <visual><origin xyz="0.22 -0.13 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
    <visual><origin xyz="0.32 0.115 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
    <visual><origin xyz="0.32 -0.115 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
    <visual><origin xyz="0.41 0.07 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
    <visual><origin xyz="0.41 -0.07 -0.02" rpy="0 3.14 0"/><material name="white"/>
      <geometry><mesh filename="cone.obj" scale="0.028 0.022 0.085"/></geometry></visual>
  </link>

  <joint name="pupils_and_nostrils" type="fixed">
    <parent link="head"/><child link="pupils_and_nostrils"/>
  </joint>
  <link name="pupils_and_nostrils">
    <visual><origin xyz="0.14 0.18 0.21"/><material name="black"/>
      <geometry><mesh filename="ball.obj" scale="0.038 0.032 0.042"/></geometry></visual>
    <visual><origin xyz="0.14 -0.18 0.21"/><material name="black"/>
      <geometry><mesh filename="ball.obj" scale="0.038 0.032 0.042"/></geometry></visual>
    <visual><origin xyz="0.44 0.06 0.12"/><material name="black"/>
      <geometry><mesh filename="ball.obj" scale="0.022 0.018 0.018"/></geometry></visual>
    <visual><origin xyz="0.44 -0.06 0.12"/><material name="black"/>
      <geometry><mesh filename="ball.obj" scale="0.022 0.018 0.018"/></geometry></visual>
  </link>

  <joint name="jaw" type="continuous">
    <parent link="head"/><child link="jaw"/><origin xyz="0.04 0 -0.06"/><axis xyz="0 1 0"/>
  </joint>
  <link name="jaw">
    <visual><origin xyz="0.18 0 -0.03"/><material name="cream"/>
      <geometry><mesh filename="ball.obj" scale="0.24 0.135 0.065"/></geometry></visual>
  </link>

  <joint name="tail" type="continuous">
    <parent link="torso"/><child link="tail"/><origin xyz="-0.17 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="tail">
    <visual><origin xyz="-0.13 0 0"/><material name="skin"/>
      <geometry><mesh filename="ball.obj" scale="0.33 0.17 0.17"/></geometry></visual>
  </link>

  <joint name="tail_spikes" type="fixed">
    <parent link="tail"/><child link="tail_spikes"/>
  </joint>
  <link name="tail_spikes">
    <visual><origin xyz="-0.16 0 0.13" rpy="0 -0.4 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.09 0.05 0.19"/></geometry></visual>
    <visual><origin xyz="-0.32 0 0.1" rpy="0 -0.4 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.08 0.045 0.16"/></geometry></visual>
  </link>

  <joint name="tail_tip" type="continuous">
    <parent link="tail"/><child link="tail_tip"/><origin xyz="-0.33 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="tail_tip">
    <visual><origin xyz="0 0 0" rpy="0 -1.35 0"/><material name="skin"/>
      <geometry><mesh filename="cone.obj" scale="0.13 0.13 0.58"/></geometry></visual>
  </link>

  <joint name="tail_tip_spikes" type="fixed">
    <parent link="tail_tip"/><child link="tail_tip_spikes"/>
  </joint>
  <link name="tail_tip_spikes">
    <visual><origin xyz="-0.14 0 0.1" rpy="0 -0.2 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.06 0.035 0.14"/></geometry></visual>
    <visual><origin xyz="-0.28 0 0.1" rpy="0 -0.2 0"/><material name="spikes"/>
      <geometry><mesh filename="cone.obj" scale="0.05 0.03 0.11"/></geometry></visual>
  </link>

  <joint name="left_arm" type="continuous">
    <parent link="torso"/><child link="left_arm"/><origin xyz="0.27 0.19 0.27"/><axis xyz="1 0 0"/>
  </joint>
  <link name="left_arm">
    <visual><origin xyz="0.04 0.02 -0.08" rpy="0 -0.4 0"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.05 0.045 0.13"/></geometry></visual>
    <visual><origin xyz="0.11 0.02 -0.19"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.07 0.045 0.045"/></geometry></visual>
  </link>

  <joint name="left_hand" type="fixed">
    <parent link="left_arm"/><child link="left_hand"/><origin xyz="0.11 0.02 -0.19"/>
  </joint>
  <link name="left_hand"/>

  <joint name="left_hip" type="continuous">
    <parent link="hips"/><child link="left_thigh"/><origin xyz="0 0.19 0"/><axis xyz="0 1 0"/>
  </joint>
  <link name="left_thigh">
    <visual><origin xyz="0 0 -0.05"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.16 0.11 0.21"/></geometry></visual>
  </link>

  <joint name="left_knee" type="continuous">
    <parent link="left_thigh"/><child link="left_shin"/><origin xyz="0 0 -0.22"/><axis xyz="0 1 0"/>
  </joint>
  <link name="left_shin">
    <visual><origin xyz="0 0 -0.09"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.075 0.07 0.16"/></geometry></visual>
  </link>

  <joint name="left_ankle" type="continuous">
    <parent link="left_shin"/><child link="left_shoe"/><origin xyz="0 0 -0.22"/><axis xyz="0 1 0"/>
  </joint>
  <link name="left_shoe">
    <visual><origin xyz="0.06 0 0.02"/><material name="shoes"/>
      <geometry><mesh filename="ball.obj" scale="0.17 0.095 0.075"/></geometry></visual>
  </link>

  <joint name="left_sole" type="fixed">
    <parent link="left_shoe"/><child link="left_sole"/>
  </joint>
  <link name="left_sole">
    <visual><origin xyz="0.06 0 -0.02"/><material name="white"/>
      <geometry><mesh filename="ball.obj" scale="0.185 0.105 0.04"/></geometry></visual>
  </link>

  <joint name="right_arm" type="continuous">
    <parent link="torso"/><child link="right_arm"/><origin xyz="0.27 -0.19 0.27"/><axis xyz="-1 0 0"/>
  </joint>
  <link name="right_arm">
    <visual><origin xyz="0.04 -0.02 -0.08" rpy="0 -0.4 0"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.05 0.045 0.13"/></geometry></visual>
    <visual><origin xyz="0.11 -0.02 -0.19"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.07 0.045 0.045"/></geometry></visual>
  </link>

  <joint name="right_hand" type="fixed">
    <parent link="right_arm"/><child link="right_hand"/><origin xyz="0.11 -0.02 -0.19"/>
  </joint>
  <link name="right_hand"/>

  <joint name="right_hip" type="continuous">
    <parent link="hips"/><child link="right_thigh"/><origin xyz="0 -0.19 0"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_thigh">
    <visual><origin xyz="0 0 -0.05"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.16 0.11 0.21"/></geometry></visual>
  </link>

  <joint name="right_knee" type="continuous">
    <parent link="right_thigh"/><child link="right_shin"/><origin xyz="0 0 -0.22"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_shin">
    <visual><origin xyz="0 0 -0.09"/><material name="dark_skin"/>
      <geometry><mesh filename="ball.obj" scale="0.075 0.07 0.16"/></geometry></visual>
  </link>

  <joint name="right_ankle" type="continuous">
    <parent link="right_shin"/><child link="right_shoe"/><origin xyz="0 0 -0.22"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_shoe">
    <visual><origin xyz="0.06 0 0.02"/><material name="shoes"/>
      <geometry><mesh filename="ball.obj" scale="0.17 0.095 0.075"/></geometry></visual>
  </link>

  <joint name="right_sole" type="fixed">
    <parent link="right_shoe"/><child link="right_sole"/>
  </joint>
  <link name="right_sole">
    <visual><origin xyz="0.06 0 -0.02"/><material name="white"/>
      <geometry><mesh filename="ball.obj" scale="0.185 0.105 0.04"/></geometry></visual>
  </link>
</robot>
