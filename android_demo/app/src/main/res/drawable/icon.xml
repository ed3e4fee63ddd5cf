<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp" android:height="48dp" android:viewportWidth="48" android:viewportHeight="48">
    <path android:fillColor="@color/panel" android:pathData="M0,0h48v48h-48z" />
    <path android:strokeColor="@color/accent" android:strokeWidth="2" android:pathData="M8,16h32v16h-32z" />
    <path android:strokeColor="#FFFFFFFF" android:strokeWidth="4" android:pathData="M13,24h8M24,24h11" />
</vector>
