<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">CRNN demo</string>
    <string name="camera">Camera</string>
    <string name="photo">Photo</string>
    <string name="line_mode">Line</string>
    <string name="page_mode">Page</string>
    <string name="model">Model</string>
    <string name="copy">Copy</string>
    <string name="copied">Copied</string>
    <string name="fit_one_line">Fit the box around one line</string>
    <string name="box_description">Crop box. Drag it, or drag its corners.</string>
    <string name="details">%1$.0f%% confidence · %2$.1f ms · %3$s</string>
    <string name="nothing_fits">Nothing here fits the model\'s constraint</string>
    <string name="camera_denied">The camera is not allowed. You can still read a photo.</string>
    <string name="allow_camera">Allow the camera</string>
    <string name="camera_failed">The camera cannot be used. You can still read a photo.</string>
    <string name="try_again">Try again</string>
    <string name="photo_failed">That image cannot be opened: %1$s</string>
    <string name="model_failed">That model cannot be used: %1$s</string>
    <string name="measuring">Measuring. Leave this screen open.</string>
    <string name="custom_model">your model</string>
    <string name="built_in_model">built-in model</string>
    <plurals name="page_details">
        <item quantity="one">%1$d line · %2$.0f ms · %3$s</item>
        <item quantity="other">%1$d lines · %2$.0f ms · %3$s</item>
    </plurals>
    <string-array name="model_choices">
        <item>Open a .tflite file</item>
        <item>Use the built-in model</item>
    </string-array>
</resources>
