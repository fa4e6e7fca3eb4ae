<!-- A walking stool. Each leg swings forward, sways sideways and telescopes. Its front is +x. -->
<mujoco model="stool">
  <compiler angle="radian" meshdir="meshes"/>

  <default>
    <default class="stool">
      <!-- Only the feet collide, which keeps the physics cheap. -->
      <geom contype="0" conaffinity="0" rgba="0.25 0.27 0.3 1"/>
      <default class="hip">
        <joint armature="0.005" damping="0.05"/>
        <position kp="12" kv="0.4" forcerange="-5 5"/>
        <default class="swing">
          <joint axis="0 1 0"/>
        </default>
        <default class="sway">
          <joint axis="1 0 0"/>
        </default>
      </default>
      <default class="lift">
        <joint type="slide" axis="0 0 1" range="-0.07 0.07" armature="0.2" damping="1"/>
        <position kp="700" kv="20" forcerange="-60 60"/>
      </default>
      <default class="thigh">
        <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.02" mass="0.15"/>
      </default>
      <default class="shin">
        <geom type="capsule" fromto="0 0 0.14 0 0 0" size="0.009" mass="0.05" rgba="0.8 0.8 0.82 1"/>
      </default>
      <default class="foot">
        <geom type="sphere" size="0.02" mass="0.03" contype="1" rgba="0.9 0.45 0.15 1"/>
      </default>
    </default>
  </default>

  <asset>
    <mesh name="seat" file="seat.obj"/>
  </asset>

  <worldbody>
    <body name="seat" pos="0 0 0.225" childclass="stool">
      <freejoint name="root"/>
      <geom type="mesh" mesh="seat" mass="2" rgba="0.9 0.45 0.15 1"/>
      <camera name="behind" pos="-0.9 0 0.35" xyaxes="0 -1 0 0.4 0 1"/>
      <body name="front_left_thigh" pos="0.14 0.14 -0.025">
        <joint name="front_left_swing" class="swing"/>
        <joint name="front_left_sway" class="sway"/>
        <geom class="thigh"/>
        <body name="front_left_shin" pos="0 0 -0.18">
          <joint name="front_left_lift" class="lift"/>
          <geom class="shin"/>
          <geom name="front_left_foot" class="foot"/>
        </body>
      </body>
      <body name="front_right_thigh" pos="0.14 -0.14 -0.025">
        <joint name="front_right_swing" class="swing"/>
        <joint name="front_right_sway" class="sway"/>
        <geom class="thigh"/>
        <body name="front_right_shin" pos="0 0 -0.18">
          <joint name="front_right_lift" class="lift"/>
          <geom class="shin"/>
          <geom name="front_right_foot" class="foot"/>
        </body>
      </body>
      <body name="back_left_thigh" pos="-0.14 0.14 -0.025">
        <joint name="back_left_swing" class="swing"/>
        <joint name="back_left_sway" class="sway"/>
        <geom class="thigh"/>
        <body name="back_left_shin" pos="0 0 -0.18">
          <joint name="back_left_lift" class="lift"/>
          <geom class="shin"/>
          <geom name="back_left_foot" class="foot"/>
        </body>
      </body>
      <body name="back_right_thigh" pos="-0.14 -0.14 -0.025">
        <joint name="back_right_swing" class="swing"/>
        <joint name="back_right_sway" class="sway"/>
        <geom class="thigh"/>
        <body name="back_right_shin" pos="0 0 -0.18">
          <joint name="back_right_lift" class="lift"/>
          <geom class="shin"/>
          <geom name="back_right_foot" class="foot"/>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="front_left_swing" joint="front_left_swing" class="swing"/>
    <position name="front_left_sway" joint="front_left_sway" class="sway"/>
    <position name="front_left_lift" joint="front_left_lift" class="lift"/>
    <position name="front_right_swing" joint="front_right_swing" class="swing"/>
    <position name="front_right_sway" joint="front_right_sway" class="sway"/>
    <position name="front_right_lift" joint="front_right_lift" class="lift"/>
    <position name="back_left_swing" joint="back_left_swing" class="swing"/>
    <position name="back_left_sway" joint="back_left_sway" class="sway"/>
    <position name="back_left_lift" joint="back_left_lift" class="lift"/>
    <position name="back_right_swing" joint="back_right_swing" class="swing"/>
    <position name="back_right_sway" joint="back_right_sway" class="sway"/>
    <position name="back_right_lift" joint="back_right_lift" class="lift"/>
  </actuator>
</mujoco>
