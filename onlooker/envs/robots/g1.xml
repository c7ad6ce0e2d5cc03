<!-- A Unitree G1 of primitive shapes. Kinematics, limits, masses and inertias are Unitree's figures
     for the model 29dof_rev_1_0. The motors are added in g1.py. -->
<mujoco model="g1">
 <compiler angle="radian"/>
 <default>
  <default class="g1">
   <joint frictionloss="0.1"/>
   <!-- Shapes touch the scene (bit 1), and each other only in the pairs at the end. -->
   <geom type="capsule" contype="0" conaffinity="1" condim="1" rgba="0.78 0.8 0.83 1"/>
   <default class="dark"><geom rgba="0.2 0.21 0.24 1"/></default>
   <default class="look">
    <geom conaffinity="0"/>
    <default class="trim"><geom rgba="0.2 0.21 0.24 1"/></default>
    <default class="shell"><geom rgba="0 0 0 0"/></default>
   </default>
   <default class="sole">
    <geom type="sphere" size="0.008" condim="3" priority="1" friction="0.8" rgba="0 0 0 0"/>
   </default>
  </default>
  <pair condim="1"/>
 </default>
 <worldbody>
  <body name="pelvis" pos="0 0 0.793" childclass="g1">
   <inertial mass="3.813" pos="0 0 -0.07605"
    fullinertia="0.01055 0.009309 0.007918 0 2.1e-06 0"/>
   <freejoint name="floating_base_joint"/>
   <geom class="dark" type="sphere" size="0.07" pos="0 0 -0.075"/>
   <body name="left_hip_pitch_link" pos="0 0.064452 -0.1027">
    <inertial mass="1.35" pos="0.002741 0.047791 -0.02606"
     fullinertia="0.001811 0.001419 0.001281 3.68e-05 -3.44e-05 0.000171"/>
    <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
    <geom class="trim" size="0.05" fromto="0 0.01 -0.01 0 0.045 -0.03"/>
    <body name="left_hip_roll_link" pos="0 0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
     <inertial mass="1.52" pos="0.029812 -0.001045 -0.087934"
      fullinertia="0.002377 0.002412 0.00166 -3.8e-06 -0.0003908 1.84e-05"/>
     <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.5236 2.9671"/>
     <geom name="left_hip" size="0.056" fromto="0.025 0 -0.01 0.025 0 -0.1"/>
     <body name="left_hip_yaw_link" pos="0.025001 0 -0.12412">
      <inertial mass="1.702" pos="-0.057709 -0.010981 -0.15078"
       fullinertia="0.005777 0.007612 0.003149 -0.0005411 -0.002395 -0.0007072"/>
      <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
      <geom name="left_thigh" size="0.052" fromto="-0.005 0 -0.02 -0.07 0 -0.17"/>
      <body name="left_knee_link" pos="-0.078273 0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
       <inertial mass="1.932" pos="0.005457 0.003964 -0.12074"
        fullinertia="0.01133 0.01128 0.001517 4.817e-05 -4.49e-05 -0.0007146"/>
       <joint name="left_knee_joint" axis="0 1 0" range="-0.087267 2.8798"/>
       <geom name="left_shin" size="0.04" fromto="0.008 0 -0.02 0.005 0 -0.25"/>
       <body name="left_ankle_pitch_link" pos="0 -9.4445e-05 -0.30001">
        <inertial mass="0.074" pos="-0.007269 0 0.011137"
         fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.9e-06 0"/>
        <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236"/>
        <body name="left_ankle_roll_link" pos="0 0 -0.017558">
         <inertial mass="0.608" pos="0.026505 0 -0.016425"
          fullinertia="0.0002231 0.001616 0.001667 2e-07 8.91e-05 -1e-07"/>
         <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
         <geom name="left_foot" class="shell" size="0.032" fromto="-0.03 0 -0.003 0.11 0 -0.003"/>
         <geom class="trim" type="box" size="0.1 0.034 0.012" pos="0.037 0 -0.023"/>
         <geom class="sole" pos="-0.05 0.025 -0.027"/>
         <geom class="sole" pos="-0.05 -0.025 -0.027"/>
         <geom class="sole" pos="0.12 0.03 -0.027"/>
         <geom class="sole" pos="0.12 -0.03 -0.027"/>
        </body>
       </body>
      </body>
     </body>
    </body>
   </body>
   <body name="right_hip_pitch_link" pos="0 -0.064452 -0.1027">
    <inertial mass="1.35" pos="0.002741 -0.047791 -0.02606"
     fullinertia="0.001811 0.001419 0.001281 -3.68e-05 -3.44e-05 -0.000171"/>
    <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
    <geom class="trim" size="0.05" fromto="0 -0.01 -0.01 0 -0.045 -0.03"/>
    <body name="right_hip_roll_link" pos="0 -0.052 -0.030465" quat="0.996179 0 -0.0873386 0">
     <inertial mass="1.52" pos="0.029812 0.001045 -0.087934"
      fullinertia="0.002377 0.002412 0.00166 3.8e-06 -0.0003908 -1.84e-05"/>
     <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.9671 0.5236"/>
     <geom name="right_hip" size="0.056" fromto="0.025 0 -0.01 0.025 0 -0.1"/>
     <body name="right_hip_yaw_link" pos="0.025001 0 -0.12412">
      <inertial mass="1.702" pos="-0.057709 0.010981 -0.15078"
       fullinertia="0.005777 0.007612 0.003149 0.0005411 -0.002395 0.0007072"/>
      <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
      <geom name="right_thigh" size="0.052" fromto="-0.005 0 -0.02 -0.07 0 -0.17"/>
      <body name="right_knee_link" pos="-0.078273 -0.0021489 -0.17734" quat="0.996179 0 0.0873386 0">
       <inertial mass="1.932" pos="0.005457 -0.003964 -0.12074"
        fullinertia="0.01133 0.01128 0.001517 -4.824e-05 4.49e-05 0.0007146"/>
       <joint name="right_knee_joint" axis="0 1 0" range="-0.087267 2.8798"/>
       <geom name="right_shin" size="0.04" fromto="0.008 0 -0.02 0.005 0 -0.25"/>
       <body name="right_ankle_pitch_link" pos="0 9.4445e-05 -0.30001">
        <inertial mass="0.074" pos="-0.007269 0 0.011137"
         fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.9e-06 0"/>
        <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.87267 0.5236"/>
        <body name="right_ankle_roll_link" pos="0 0 -0.017558">
         <inertial mass="0.608" pos="0.026505 0 -0.016425"
          fullinertia="0.0002231 0.001616 0.001667 -2e-07 8.91e-05 1e-07"/>
         <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
         <geom name="right_foot" class="shell" size="0.032" fromto="-0.03 0 -0.003 0.11 0 -0.003"/>
         <geom class="trim" type="box" size="0.1 0.034 0.012" pos="0.037 0 -0.023"/>
         <geom class="sole" pos="-0.05 0.025 -0.027"/>
         <geom class="sole" pos="-0.05 -0.025 -0.027"/>
         <geom class="sole" pos="0.12 0.03 -0.027"/>
         <geom class="sole" pos="0.12 -0.03 -0.027"/>
        </body>
       </body>
      </body>
     </body>
    </body>
   </body>
   <body name="waist_yaw_link" pos="0 0 0">
    <inertial mass="0.214" pos="0.003494 0.000233 0.018034"
     fullinertia="0.0001067 0.0001042 0.0001625 2.703e-06 -7.631e-06 -2.01e-07"/>
    <joint name="waist_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
    <body name="waist_roll_link" pos="-0.0039635 0 0.044">
     <inertial mass="0.086" pos="0 2.3e-05 0"
      fullinertia="7.079e-06 6.339e-06 8.245e-06 0 0 0"/>
     <joint name="waist_roll_joint" axis="1 0 0" range="-0.52 0.52"/>
     <body name="torso_link" pos="0 0 0">
      <inertial mass="7.818" pos="0.00203158 0.000339683 0.184568"
       fullinertia="0.1217 0.1098 0.02752 3.111e-05 -0.003742 -1.551e-05"/>
      <joint name="waist_pitch_joint" axis="0 1 0" range="-0.52 0.52"/>
      <geom class="trim" size="0.035" fromto="0 0 -0.04 0 0 0.35"/>
      <geom name="torso" size="0.088" fromto="0.005 0 0.11 0.005 0 0.22"/>
      <geom class="look" size="0.06" fromto="0 -0.07 0.24 0 0.07 0.24"/>
      <geom class="dark" size="0.058" fromto="0.01 0 0.385 0.01 0 0.42"/>
      <body name="left_shoulder_pitch_link" pos="0.0039563 0.10022 0.24778" quat="0.990264 0.139201 1.38722e-05 -9.86868e-05">
       <inertial mass="0.718" pos="0 0.035892 -0.011628"
        fullinertia="0.0004291 0.000453 0.000423 -9.2e-06 6.4e-06 2.26e-05"/>
       <joint name="left_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
       <body name="left_shoulder_roll_link" pos="0 0.038 -0.013831" quat="0.990268 -0.139172 0 0">
        <inertial mass="0.643" pos="-0.000227 0.00727 -0.063243"
         fullinertia="0.0006177 0.0006912 0.0003894 -1e-06 8.7e-06 -5.3e-06"/>
        <joint name="left_shoulder_roll_joint" axis="1 0 0" range="-1.5882 2.2515"/>
        <geom class="look" size="0.038" fromto="0 0 0 0 0 -0.08"/>
        <body name="left_shoulder_yaw_link" pos="0 0.00624 -0.1032">
         <inertial mass="0.734" pos="0.010773 -0.002949 -0.072009"
          fullinertia="0.0009988 0.00106 0.0004354 7.9e-06 0.0001412 -2.86e-05"/>
         <joint name="left_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
         <geom name="left_arm" size="0.033" fromto="0 0 0.02 0.012 0 -0.08"/>
         <body name="left_elbow_link" pos="0.015783 0 -0.080518">
          <inertial mass="0.6" pos="0.064956 0.004454 -0.010062"
           fullinertia="0.0002891 0.0004152 0.0004197 6.53e-05 1.72e-05 -5.6e-06"/>
          <joint name="left_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
          <geom name="left_forearm" size="0.031" fromto="0 0 -0.005 0.16 0 -0.01"/>
          <body name="left_wrist_roll_link" pos="0.1 0.00188791 -0.01">
           <inertial mass="0.085445" pos="0.0171394 0.000537591 4.8864e-07"
            fullinertia="4.822e-05 3.723e-05 5.482e-05 -4.245e-06 5.108e-09 -1.231e-09"/>
           <joint name="left_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222"/>
           <body name="left_wrist_pitch_link" pos="0.038 0 0">
            <inertial mass="0.48405" pos="0.0229999 -0.00111685 -0.00111658"
             fullinertia="0.0001658 0.0004295 0.0004295 -1.231e-05 1.232e-05 8.142e-07"/>
            <joint name="left_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443"/>
            <body name="left_wrist_yaw_link" pos="0.046 0 0">
             <inertial mass="0.254576" pos="0.0708244 0.000191745 0.00161742"
              fullinertia="0.0001504 0.0006431 0.0005601 3.76e-05 -2.954e-06 3.775e-06"/>
             <joint name="left_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443"/>
             <geom name="left_hand" class="dark" size="0.032" fromto="0.03 0 0 0.13 0 0"/>
            </body>
           </body>
          </body>
         </body>
        </body>
       </body>
      </body>
      <body name="right_shoulder_pitch_link" pos="0.0039563 -0.10021 0.24778" quat="0.990264 -0.139201 1.38722e-05 9.86868e-05">
       <inertial mass="0.718" pos="0 -0.035892 -0.011628"
        fullinertia="0.0004291 0.000453 0.000423 9.2e-06 6.4e-06 -2.26e-05"/>
       <joint name="right_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
       <body name="right_shoulder_roll_link" pos="0 -0.038 -0.013831" quat="0.990268 0.139172 0 0">
        <inertial mass="0.643" pos="-0.000227 -0.00727 -0.063243"
         fullinertia="0.0006177 0.0006912 0.0003894 1e-06 8.7e-06 5.3e-06"/>
        <joint name="right_shoulder_roll_joint" axis="1 0 0" range="-2.2515 1.5882"/>
        <geom class="look" size="0.038" fromto="0 0 0 0 0 -0.08"/>
        <body name="right_shoulder_yaw_link" pos="0 -0.00624 -0.1032">
         <inertial mass="0.734" pos="0.010773 0.002949 -0.072009"
          fullinertia="0.0009988 0.00106 0.0004354 -7.9e-06 0.0001412 2.86e-05"/>
         <joint name="right_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
         <geom name="right_arm" size="0.033" fromto="0 0 0.02 0.012 0 -0.08"/>
         <body name="right_elbow_link" pos="0.015783 0 -0.080518">
          <inertial mass="0.6" pos="0.064956 -0.004454 -0.010062"
           fullinertia="0.0002891 0.0004152 0.0004197 -6.53e-05 1.72e-05 5.6e-06"/>
          <joint name="right_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
          <geom name="right_forearm" size="0.031" fromto="0 0 -0.005 0.16 0 -0.01"/>
          <body name="right_wrist_roll_link" pos="0.1 -0.00188791 -0.01">
           <inertial mass="0.085445" pos="0.0171394 -0.000537591 4.8864e-07"
            fullinertia="4.822e-05 3.723e-05 5.482e-05 4.245e-06 5.108e-09 1.231e-09"/>
           <joint name="right_wrist_roll_joint" axis="1 0 0" range="-1.97222 1.97222"/>
           <body name="right_wrist_pitch_link" pos="0.038 0 0">
            <inertial mass="0.48405" pos="0.0229999 0.00111685 -0.00111658"
             fullinertia="0.0001658 0.0004295 0.0004295 1.231e-05 1.232e-05 -8.142e-07"/>
            <joint name="right_wrist_pitch_joint" axis="0 1 0" range="-1.61443 1.61443"/>
            <body name="right_wrist_yaw_link" pos="0.046 0 0">
             <inertial mass="0.254576" pos="0.0708244 -0.000191745 0.00161742"
              fullinertia="0.0001504 0.0006431 0.0005601 -3.76e-05 -2.954e-06 -3.775e-06"/>
             <joint name="right_wrist_yaw_joint" axis="0 0 1" range="-1.61443 1.61443"/>
             <geom name="right_hand" class="dark" size="0.032" fromto="0.03 0 0 0.13 0 0"/>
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
  </body>
 </worldbody>
 <contact>
  <pair geom1="left_foot" geom2="right_foot"/>
  <pair geom1="left_shin" geom2="right_shin"/>
  <pair geom1="left_thigh" geom2="right_thigh"/>
  <pair geom1="left_foot" geom2="right_shin"/>
  <pair geom1="left_shin" geom2="right_foot"/>
  <pair geom1="left_hand" geom2="right_hand"/>
  <pair geom1="left_hand" geom2="left_hip"/>
  <pair geom1="left_hand" geom2="left_thigh"/>
  <pair geom1="left_forearm" geom2="left_hip"/>
  <pair geom1="left_forearm" geom2="torso"/>
  <pair geom1="left_arm" geom2="torso"/>
  <pair geom1="right_hand" geom2="right_hip"/>
  <pair geom1="right_hand" geom2="right_thigh"/>
  <pair geom1="right_forearm" geom2="right_hip"/>
  <pair geom1="right_forearm" geom2="torso"/>
  <pair geom1="right_arm" geom2="torso"/>
 </contact>
</mujoco>
