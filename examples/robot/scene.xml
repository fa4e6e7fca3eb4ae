<mujoco model="stool on a floor">
  <include file="stool.xml"/>

  <option timestep="0.01" integrator="implicitfast" iterations="4"/>

  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
  </visual>

  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.6 0.75 0.9" rgb2="1 1 1" width="16" height="96"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.62 0.66 0.68" rgb2="0.75 0.78 0.78" width="64" height="64"/>
    <material name="tiles" texture="tiles" texuniform="true" texrepeat="4 4"/>
  </asset>

  <worldbody>
    <light directional="true" pos="0 0 2" dir="0 0 -1" diffuse="0.6 0.6 0.6" mode="trackcom"/>
    <geom name="floor" type="plane" size="0 0 1" material="tiles"/>
  </worldbody>
</mujoco>
