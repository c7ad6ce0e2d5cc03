<mujoco model="rebuilt">
  <!-- Rebuilt from demonstrations by Onlooker. Edit it, and train in it with
  `onlooker teach` and its scene flag. Masses and friction are guesses.
  NAME/size is the box that a camera reports, around the body's origin.
  NAME/start is x from and to, y from and to, z, and yaw from and to: above the table,
  or in the frame of the body that NAME/on names. -->
  <compiler angle="radian" />
  <default>
    <geom friction="0.6 0.005 0.0001" solimp="0.95 0.99 0.001" />
  </default>
  <worldbody>
    <light pos="0.5 0 2" />
    <geom name="table" type="plane" size="2 2 0.1" pos="0 0 0" rgba="0.8 0.82 0.85 1" />
    <body name="tray" pos="0.452 0.0317 0.0304" euler="0 0 -0.2783">
      <freejoint />
      <geom type="box" size="0.08 0.08 0.0059" pos="0 0 -0.0241" rgba="0.5882 0.5882 0.6275 1" density="929" />
      <geom type="box" size="0.004 0.08 0.0241" pos="-0.076 0 0.0059" rgba="0.5882 0.5882 0.6275 1" density="929" />
      <geom type="box" size="0.004 0.08 0.0241" pos="0.076 0 0.0059" rgba="0.5882 0.5882 0.6275 1" density="929" />
      <geom type="box" size="0.072 0.004 0.0241" pos="0 -0.076 0.0059" rgba="0.5882 0.5882 0.6275 1" density="929" />
      <geom type="box" size="0.072 0.004 0.0241" pos="0 0.076 0.0059" rgba="0.5882 0.5882 0.6275 1" density="929" />
    </body>
    <body name="block" pos="0.4054 -0.1637 0.02" euler="0 0 -0.7353">
      <freejoint />
      <geom type="box" size="0.02 0.02 0.02" pos="0 0 0" rgba="0.5882 0.5882 0.6275 1" density="600" />
    </body>
  </worldbody>
  <contact />
  <custom>
    <numeric name="format_version" data="1" />
    <numeric name="time_limit" data="25" />
    <numeric name="tray/size" data="0.16 0.16 0.06" />
    <numeric name="tray/start" data="0.4451 0.5355 -0.0548 0.05 0.03 -0.3431 0.3464" />
    <numeric name="block/size" data="0.04 0.04 0.04" />
    <numeric name="block/start" data="0.3903 0.5874 -0.2562 -0.1385 0.02 -1.4385 1.3832" />
    <numeric name="clearance" data="0.06" />
  </custom>
</mujoco>
