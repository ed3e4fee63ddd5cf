plugins {
    alias(libs.plugins.android.library)
    `maven-publish`
}

val modelAssets = layout.buildDirectory.dir("model-assets")
val copyModels = tasks.register<Sync>("copyModels") {
    val names = providers.gradleProperty("pretrainedModels").get().split(" ")
    from(names.map { rootProject.file("../crnn_tf/models/$it.tflite") })
    into(modelAssets.map { it.dir("crnntf") })
}

android {
    namespace = "crnntf.android"
    compileSdk = providers.gradleProperty("targetSdkVersion").get().toInt()
    enableKotlin = false

    defaultConfig {
        minSdk = providers.gradleProperty("minSdkVersion").get().toInt()
        consumerProguardFiles("src/main/resources/META-INF/proguard/crnn.pro")
    }

    // The class file version of `make aar`.
    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_1_8
        targetCompatibility = JavaVersion.VERSION_1_8
    }

    sourceSets.getByName("main").assets.directories.add(modelAssets.get().asFile.path)
    publishing { singleVariant("release") }
}

tasks.named("preBuild") { dependsOn(copyModels) }

dependencies {
    implementation(libs.litert)
    compileOnly(libs.bundles.gpu)
}

publishing {
    repositories { maven(rootProject.layout.buildDirectory.dir("maven")) }
    publications.register<MavenPublication>("release") {
        // The Android plugin creates this component only after evaluation.
        afterEvaluate { from(components["release"]) }
    }
}
