<?xml version="1.0"?>
<!-- Written by penproof-setup. Where a section binds nothing, labwc adds its usual bindings. -->
<labwc_config>
  <keyboard>
    <keybind key="C-A-F2">
      <action name="Execute" command="busctl call org.freedesktop.login1 /org/freedesktop/login1/seat/seat0 org.freedesktop.login1.Seat SwitchTo u 2"/>
    </keybind>
    <!-- A second line of defence, in case the browser is ever given the focus. -->
$shortcuts
  </keyboard>
  <mouse>
    <context name="Root">
      <mousebind button="Left" action="Press"><action name="Unfocus"/></mousebind>
    </context>
    <context name="Client">
      <mousebind button="Left" action="Press"><action name="Unfocus"/></mousebind>
    </context>
  </mouse>
  <touch mapToOutput="$display" mouseEmulation="no"/>
  <windowRules>
    <!-- A window with no focus gets no key, and so obeys no shortcut. -->
    <windowRule identifier="*" serverDecoration="no" ignoreFocusRequest="yes">
      <action name="Unfocus"/>
    </windowRule>
  </windowRules>
</labwc_config>
