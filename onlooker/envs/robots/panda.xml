<!-- A Franka Panda of primitive shapes. Kinematics and limits are Franka's; masses and inertias
     are those identified by Gaz et al. (2019), as MuJoCo Menagerie also uses them. -->
<mujoco model="panda">
  <compiler angle="radian"/>

  <default>
    <default class="arm">
      <joint armature="0.1" damping="1" range="-2.8973 2.8973" actuatorfrcrange="-87 87"/>
      <!-- The arm touches the scene (bit 1) but not itself. -->
      <geom type="capsule" contype="0" conaffinity="1" rgba="0.94 0.94 0.95 1"/>
      <default class="wrist">
        <joint actuatorfrcrange="-12 12"/>
      </default>
      <default class="cap">
        <geom type="cylinder" conaffinity="0" rgba="0.2 0.21 0.24 1"/>
      </default>
      <default class="finger">
        <!-- The armature is the drive's inertia, seen through its gears. -->
        <joint type="slide" axis="0 1 0" range="0 0.04" armature="2" solimplimit="0.99 0.999 0.001"/>
        <geom type="box" size="0.0105 0.006 0.027" pos="0 0.0075 0.027" rgba="0.2 0.21 0.24 1"
          priority="1" friction="1 0.005 0.0001" solimp="0.99 0.999 0.001"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="target" mocap="true">
      <site name="target"/>
    </body>
    <body name="link0" childclass="arm">
      <inertial mass="0.629769" pos="-0.041018 -0.00014 0.049974"
        fullinertia="0.00315 0.00388 0.004285 8.2904e-7 0.00015 8.2299e-6"/>
      <geom class="cap" size="0.095 0.02" pos="-0.02 0 0.02"/>
      <geom fromto="0 0 0.07 0 0 0.1" size="0.07"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <inertial mass="4.970684" pos="0.003875 0.002081 -0.04762"
          fullinertia="0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"/>
        <joint name="joint1"/>
        <geom fromto="0 0 -0.19 0 -0.03 -0.03" size="0.056" conaffinity="0"/>
        <body name="link2" quat="1 -1 0 0" gravcomp="1">
          <inertial mass="0.646926" pos="-0.003141 -0.02872 0.003495"
            fullinertia="0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"/>
          <joint name="joint2" range="-1.7628 1.7628"/>
          <geom fromto="0 0 -0.07 0 0 0.07" size="0.056" conaffinity="0"/>
          <geom fromto="0 -0.03 0.03 0 -0.19 0" size="0.056" conaffinity="0"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0" gravcomp="1">
            <inertial mass="3.228604" pos="0.027518 0.039252 -0.066502"
              fullinertia="0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"/>
            <!-- The spring stands for the controller's null-space term: it keeps the elbow up. -->
            <joint name="joint3" stiffness="3"/>
            <geom fromto="0 0 -0.11 0.0825 0.05 0" size="0.055"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0" gravcomp="1">
              <inertial mass="3.587895" pos="-0.05317 0.104419 0.027454"
                fullinertia="0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"/>
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <geom fromto="0 0 0.05 -0.0825 0.11 0" size="0.055"/>
              <geom class="cap" size="0.057 0.006"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0" gravcomp="1">
                <inertial mass="1.225946" pos="-0.011953 0.041065 -0.038437"
                  fullinertia="0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"/>
                <joint name="joint5" class="wrist"/>
                <geom fromto="0 0 -0.25 0 0.075 0" size="0.048"/>
                <body name="link6" quat="1 1 0 0" gravcomp="1">
                  <inertial mass="1.666555" pos="0.060149 -0.014117 -0.010517"
                    fullinertia="0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"/>
                  <joint name="joint6" class="wrist" range="-0.0175 3.7525"/>
                  <geom fromto="0 0 0 0.088 0.025 0" size="0.049"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0" gravcomp="1">
                    <inertial mass="0.735522" pos="0.010517 -0.004252 0.061597"
                      fullinertia="0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"/>
                    <joint name="joint7" class="wrist"/>
                    <geom fromto="0 0 0 0 0 0.07" size="0.044"/>
                    <geom class="cap" size="0.046 0.006" pos="0 0 0.056"/>
                    <body name="hand" pos="0 0 0.107" quat="0.9238795 0 0 -0.3826834"
                      gravcomp="1">
                      <inertial mass="0.73" pos="-0.01 0 0.03" diaginertia="0.001 0.0025 0.0017"/>
                      <geom type="box" size="0.03 0.102 0.033" pos="0 0 0.033"/>
                      <body name="hand_tcp" pos="0 0 0.1034">
                        <site name="hand_tcp"/>
                      </body>
                      <body name="leftfinger" pos="0 0 0.0584" gravcomp="1">
                        <inertial mass="0.015" pos="0 0 0" diaginertia="2.375e-6 2.375e-6 7.5e-7"/>
                        <joint name="finger_joint1" class="finger"/>
                        <geom class="finger"/>
                      </body>
                      <body name="rightfinger" pos="0 0 0.0584" quat="0 0 0 1" gravcomp="1">
                        <inertial mass="0.015" pos="0 0 0" diaginertia="2.375e-6 2.375e-6 7.5e-7"/>
                        <joint name="finger_joint2" class="finger"/>
                        <geom class="finger"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <joint joint1="finger_joint1" joint2="finger_joint2" solimp="0.99 0.999 0.001"/>
  </equality>
</mujoco>
