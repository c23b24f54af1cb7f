"""A small file in each text format."""

import json

SVC = "4\r\n10 20 5000 0 900 450 0\r\n11 21 5000 1 0 900 1023\r\n12 22 5130 2 0 450 9\r\n13 23 5146 3 0 0 9\r\n"  # noqa: E501
SUSIG = "X, Y, TStamp, Pres., EndPts\nDataSize: 4\n1 5 0 51 0\n2 6 16 255 1\n3 7 4295183 9 0\n4 8 4295188 9 0"  # noqa: E501
CSV = "t_s,x_mm,y_mm,stroke,pressure\n0,1.5,-2,1,0.25\n0.01,2.5,3,1,0.5\n0.2,4,5,2,1\n"
INKML = """<i:ink xmlns:i="http://www.w3.org/2003/InkML"><i:definitions><i:context xml:id="c">
<i:inkSource><i:traceFormat><i:channel name="Y" type="integer" units="cm"/>
<i:channel name="X" type="integer" units="cm"/><i:channel name="F" max="200"/></i:traceFormat>
<i:sampleRate value="50"/><i:channelProperties>
<i:channelProperty channel="X" name="resolution" value="1000" units="1/cm"/>
<i:channelProperty channel="Y" name="resolution" value="100" units="1/cm"/>
</i:channelProperties></i:inkSource></i:context></i:definitions>
<i:traceGroup contextRef="#c"><i:trace>10 1000 100,'13'-22'10,"2"2"0,-5-10 *,!0 0!#C8</i:trace>
<i:trace type="penUp">0 0 0</i:trace><i:trace>7 8 50</i:trace></i:traceGroup></i:ink>"""
POINTS = [{"x": 5, "y": 7 + n, "pressure": 0.5, "time": 1.7e12 + 16 * n} for n in range(3)]
WEB_PAD = json.dumps([{"penColor": "black", "points": POINTS}, {"points": [POINTS[0] | {"time": 1.7e12 + 300}]}])  # noqa: E501  # fmt: skip
EVEMU = """N: Pen
A: 00 0 20000 0 0 100
A: 01 0 20000 0 0 200
E: 0.000000 0003 0000 0100
E: 0.000000 0001 014a 0001
E: 0.000000 0003 0001 0200 # ABS_Y
E: 0.000000 0000 0000 0000
E: 0.008000 0003 0000 0300
E: 0.008000 0000 0000 0001
"""
EVTEST = """Input driver version is 1.0.1
Input device name: "Pen"
    Event code 0 (ABS_X)
      Value    100
      Min        0
      Max    20000
      Fuzz       4
      Resolution     100
    Event code 1 (ABS_Y)
      Value    200
      Min        0
      Max    20000
      Resolution     200
Event: time 5.000000, type 4 (EV_MSC), code 4 (MSC_SCAN), value d0042
Event: time 5.000000, type 1 (EV_KEY), code 330 (BTN_TOUCH), value 1
Event: time 5.000000, -------------- SYN_REPORT ------------
Event: time 5.008000, type 3 (EV_ABS), code 0 (ABS_X), value 300
Event: time 5.008000, -------------- SYN_REPORT ------------
"""
HWR = (
    "name 6\n\t1 2 100 0 0\n\t2 3 200 0 0\n\t0 0 -4 0 0\n\t3 4 0 0 0\n\t4 5 -1 0 0\n\t5 6 50 0 0\n"
)
