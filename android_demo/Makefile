# Builds with no Android SDK. docs/android.md lists the tools that it needs.

include gradle.properties

MODEL ?= ../crnn_tf/models/latin.tflite
ABIS ?= arm64-v8a
KEYSTORE ?= debug.keystore
KEYSTORE_PASSWORD ?= android
FRAMEWORK_RES ?= /usr/share/android-framework-res/framework-res.apk
MAVEN_DIRECTORY ?= build/maven
LITERT_VERSION := $(shell sed -n 's/^litert = "\(.*\)"/\1/p' gradle/libs.versions.toml)
PRETRAINED_FILES := $(pretrainedModels:%=../crnn_tf/models/%.tflite)

JVM_FLAGS := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVAC := javac $(JVM_FLAGS:%=-J%) -encoding UTF-8 -proc:none -Xlint:all,-classfile,-options,-path -Werror
DESKTOP_JAVAC := $(JAVAC) --release 25
# dx accepts only Java 8 class files and does not desugar, so the Android sources have no lambdas.
ANDROID_JAVAC := $(JAVAC) --release 8
ANDROID_JAR := build/inputs/apk/android-all.jar
RUNTIME := $(addprefix build/inputs/apk/tensorflow-lite,.jar -api.jar -gpu.jar -gpu-api.jar)
ANDROID_CLASSPATH := $(ANDROID_JAR):$(subst $(eval) ,:,$(RUNTIME))
JNI := build/inputs/apk/tensorflow-lite/jni/x86_64/libtensorflowlite_jni.so
MAVEN := MAVEN_OPTS="$(JVM_FLAGS) $$MAVEN_OPTS" mvn --quiet --batch-mode
COPY_DEPENDENCIES := org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies
AAPT_LINK := aapt2 link -I $(FRAMEWORK_RES) -0 .tflite --min-sdk-version $(minSdkVersion) --target-sdk-version $(targetSdkVersion)
find_sources = $(shell find $(1) -name '*.java')
reset_directory = rm -rf $(1) && mkdir -p $(1)
# Extracts each AAR in a directory, and copies its classes.jar beside it.
extract_aars = for aar in $$(find $(1) -name '*.aar'); do \
	unzip -q $$aar -d $${aar%.aar} && cp $${aar%.aar}/classes.jar $${aar%.aar}.jar || exit 1; done
# Writes Robolectric's configuration into the class directory $(1), for the manifest $(2) and the resource APK $(3).
write_test_config = mkdir -p $(1)/com/android/tools && \
	printf '%s\n' android_merged_manifest=$(2) android_resource_apk=$(3) > $(1)/com/android/tools/test_config.properties

.PHONY: apk aar jar desktop robolectric example format lint clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

apk: build/crnn-demo.apk
aar: build/crnn.aar build/crnn.pom
	$(MAVEN) org.apache.maven.plugins:maven-deploy-plugin:3.1.4:deploy-file -Dfile=build/crnn.aar \
		-DpomFile=build/crnn.pom -Durl=file://$(abspath $(MAVEN_DIRECTORY))
	@echo "The library is in the Maven directory $(abspath $(MAVEN_DIRECTORY))"
jar: build/crnn.jar
desktop: build/desktop.jar build/bionic/libc.so
robolectric: build/app-tests.jar build/bionic/libc.so build/inputs/sdk26/fetched build/inputs/sdk$(targetSdkVersion)/fetched
example: build/example.jar build/bionic/libc.so build/inputs/sdk$(targetSdkVersion)/fetched

# Downloads the dependencies of one profile of pom.xml.
build/inputs/%/fetched: pom.xml
	$(call reset_directory,$(@D))
	$(MAVEN) --activate-profiles $* $(COPY_DEPENDENCIES) -DoutputDirectory=$(@D) \
		$(if $(filter apk kotlin,$*),-Dmdep.stripVersion)
	$(call extract_aars,$(@D))
	touch $@

build/crnn.jar: $(call find_sources,crnn/src) build/inputs/apk/fetched
	$(call reset_directory,build/crnn)
	$(ANDROID_JAVAC) -cp $(ANDROID_CLASSPATH) -d build/crnn $(filter %.java,$^)
	jar $(JVM_FLAGS:%=-J%) cf $@ -C build/crnn . -C crnn/src/main/resources .

build/crnn.aar: build/crnn.jar $(PRETRAINED_FILES) gradle.properties
	$(call reset_directory,build/aar) build/aar/assets/crnntf
	cp $(PRETRAINED_FILES) build/aar/assets/crnntf
	cp build/crnn.jar build/aar/classes.jar
	cp crnn/src/main/resources/META-INF/proguard/crnn.pro build/aar/proguard.txt
	touch build/aar/R.txt
	printf '%s\n' '<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="crnntf.android">' \
		'<uses-sdk android:minSdkVersion="$(minSdkVersion)" />' '</manifest>' > build/aar/AndroidManifest.xml
	jar $(JVM_FLAGS:%=-J%) cMf $@ -C build/aar .

build/crnn.pom: crnn/pom-template.xml gradle.properties gradle/libs.versions.toml
	@mkdir -p $(@D)
	sed -e '/<!--/d' -e 's/@VERSION@/$(version)/' -e 's/@LITERT_VERSION@/$(LITERT_VERSION)/' $< > $@

build/assets/crnntf/%.tflite: ../crnn_tf/models/%.tflite
	mkdir -p $(@D) && cp $< $@

# These two are rewritten only when their content changes, so a new MODEL or ABIS triggers a rebuild.
build/assets/crnntf/latin.tflite: $(MODEL) FORCE
	@mkdir -p $(@D) && { cmp -s $< $@ || cp $< $@; }
build/abis: FORCE
	@mkdir -p $(@D) && { echo '$(ABIS)' | cmp -s - $@ || echo '$(ABIS)' > $@; }

# Gradle requires the package name in its build script, and aapt2 requires it in the manifest.
# Debian's aapt2 is older than <uses-native-library>: it warns, and keeps the element.
build/resources.apk: app/src/main/AndroidManifest.xml $(shell find app/src/main/res -type f) \
		$(pretrainedModels:%=build/assets/crnntf/%.tflite) gradle.properties
	sed 's/<manifest /<manifest package="crnntf.demo" /' $< > build/AndroidManifest.xml
	aapt2 compile --dir app/src/main/res -o build/res.zip
	$(AAPT_LINK) --manifest build/AndroidManifest.xml -A build/assets --version-code 1 --version-name $(version) \
		--warn-manifest-validation --java build/generated -o $@ build/res.zip

build/app.jar: $(call find_sources,app/src/main) build/resources.apk build/crnn.jar
	$(call reset_directory,build/app)
	$(ANDROID_JAVAC) -cp build/crnn.jar:$(ANDROID_CLASSPATH) -d build/app $(filter %.java,$^) build/generated/crnntf/demo/R.java
	jar $(JVM_FLAGS:%=-J%) cf $@ -C build/app .

build/classes.dex: build/app.jar build/crnn.jar
	java $(JVM_FLAGS) -cp build/inputs/apk/dalvik-dx.jar com.android.dx.command.Main \
		--dex --min-sdk-version=$(minSdkVersion) --output=$@ $^ $(RUNTIME)
	dexdump -d $@ > build/classes.txt
	@if grep -a -m 3 invoke-custom build/classes.txt; then echo "These lambdas would crash on a phone."; exit 1; fi

$(KEYSTORE):
	keytool $(JVM_FLAGS:%=-J%) -genkeypair -keystore $@ -storepass $(KEYSTORE_PASSWORD) -alias debug \
		-keyalg RSA -keysize 2048 -validity 10000 -dname CN=Debug

build/crnn-demo.apk: build/resources.apk build/classes.dex build/abis $(KEYSTORE)
	$(call reset_directory,build/apk/assets)
	cp build/classes.dex build/apk
	cp build/inputs/apk/tensorflow-lite/LICENSE build/apk/assets/LICENSE-tensorflow-lite
	for abi in $(ABIS); do mkdir -p build/apk/lib/$$abi && \
		cp build/inputs/apk/tensorflow-lite*/jni/$$abi/*.so build/apk/lib/$$abi || exit 1; done
	cp build/resources.apk build/unaligned.apk
	cd build/apk && zip -q -r -D ../unaligned.apk .
	zipalign -f 4 build/unaligned.apk build/unsigned.apk
	apksigner sign --ks $(KEYSTORE) --ks-pass pass:$(KEYSTORE_PASSWORD) --out $@ build/unsigned.apk
	apksigner verify $@
	zipalign -c 4 $@

# android.jar is not on this class path, which enforces that the core and the device test are plain Java.
build/desktop.jar: $(call find_sources,desktop crnn/src/main/java/crnntf/core crnn/src/main/java/crnntf/page) \
		crnn/src/main/java/crnntf/android/InterpreterEngine.java \
		$(addprefix app/src/main/java/crnntf/devicetest/,DeviceTest.java DatasetFileReader.java) \
		build/inputs/apk/fetched build/inputs/desktop/fetched
	$(call reset_directory,build/desktop)
	$(DESKTOP_JAVAC) -cp 'build/inputs/desktop/*:$(subst $(ANDROID_JAR):,,$(ANDROID_CLASSPATH))' -d build/desktop $(filter %.java,$^)
	jar $(JVM_FLAGS:%=-J%) cf $@ -C build/desktop .

# Each symbol that the runtime imports and bionic.c does not define is forwarded to glibc.
build/bionic/libc.so: desktop/bionic.c build/inputs/apk/fetched
	$(call reset_directory,$(@D))
	nm -D -u $(JNI) | sed -n 's/.* \(.*\)@LIBC/\1/p' | while read name; do \
		grep -q "^EXPORT($$name)" $< || echo "FORWARD($$name)"; done > $(@D)/forwarded.h
	echo 'LIBC { };' > $(@D)/versions
	$(CC) -std=c23 -shared -fPIC -O2 -I $(@D) -Wl,--version-script=$(@D)/versions -o $@ $< -lm
	for name in m dl log; do ln -s libc.so $(@D)/lib$$name.so; done
	cp $(JNI) $(@D)

build/app-tests.jar: $(shell find robolectric -type f) build/app.jar build/inputs/robolectric/fetched
	$(call reset_directory,build/app-tests)
	$(DESKTOP_JAVAC) -Xlint:-deprecation -cp 'build/app.jar:build/crnn.jar:build/inputs/robolectric/*:$(ANDROID_CLASSPATH)' \
		-d build/app-tests $(filter %.java,$^)
	$(call write_test_config,build/app-tests,build/AndroidManifest.xml,build/resources.apk)
	jar $(JVM_FLAGS:%=-J%) cf $@ -C build/app-tests . -C robolectric robolectric.properties

# The example gets the library only from the Maven directory. Maven never refreshes a cached release,
# so it resolves into an empty local repository, with the user's as a read-only fallback.
# Its test compiles without -Werror, because CameraX's annotation classes are not on the class path.
EXAMPLE_CLASSPATH := build/example/crnn.jar:build/inputs/kotlin/kotlin-stdlib.jar:$(ANDROID_JAR)
build/example.jar: aar $(shell find example -type f) $(addprefix build/inputs/,kotlin/fetched camerax/fetched robolectric/fetched)
	$(call reset_directory,build/example)
	$(MAVEN) --file example/pom.xml $(COPY_DEPENDENCIES) -Dcrnn.version=$(version) -Dmdep.stripVersion \
		-DoutputDirectory=$(abspath build/example) -Dmaven.repo.local=$(abspath build/example/repository) \
		-Dmaven.repo.local.tail=$$HOME/.m2/repository
	$(call extract_aars,build/example/crnn.aar)
	$(AAPT_LINK) --manifest example/AndroidManifest.xml -A build/example/crnn/assets -o build/example/resources.apk
	java $(JVM_FLAGS) --sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED \
		-cp 'build/inputs/kotlin/*' org.jetbrains.kotlin.cli.jvm.K2JVMCompiler -no-stdlib -no-reflect -Werror \
		-cp $$(printf '%s:' build/inputs/camerax/*.jar)$(EXAMPLE_CLASSPATH) \
		-d build/example/classes example/src/main/kotlin
	$(filter-out -Werror,$(DESKTOP_JAVAC)) -nowarn \
		-cp 'build/example/classes:build/inputs/camerax/*:build/inputs/robolectric/*:$(EXAMPLE_CLASSPATH)' \
		-d build/example/classes $(filter %.java,$^)
	$(call write_test_config,build/example/classes,example/AndroidManifest.xml,build/example/resources.apk)
	jar $(JVM_FLAGS:%=-J%) cf $@ -C build/example/classes .

run_formatter = java $(JVM_FLAGS) -jar build/inputs/format/*.jar $(1) $(call find_sources,app/src crnn/src desktop example robolectric)

format: build/inputs/format/fetched
	@$(call run_formatter,--replace)

lint: build/inputs/format/fetched
	@$(call run_formatter,--dry-run --set-exit-if-changed)

clean:
	rm -rf build
