#!/bin/bash
# Leaves in $SHARE Hadoop's jars, the suite's own classes, and a Java runtime with only the modules that they load.
set -euo pipefail
# shellcheck source=image/steps.sh
source "$SOURCE/image/steps.sh"

# Ivy knows where Maven Central is and, unlike Maven, downloads no plug-ins to run. jars.txt has a line for each jar:
# group, artifact, version, SHA-256 and perhaps a classifier.
fetch_jars() {
    local group name version sum classifier jar trust=()
    if [ -n "${SSL_CERT_FILE:-}" ]; then
        openssl pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -in "$SSL_CERT_FILE" \
            -passout pass:public -out ca.p12
        trust=(-Djavax.net.ssl.trustStore=ca.p12 -Djavax.net.ssl.trustStorePassword=public)
    fi
    cat >settings.xml <<-'END'
	<ivysettings>
	  <settings defaultResolver="central"/>
	  <resolvers><ibiblio name="central" m2compatible="true" usepoms="false"/></resolvers>
	</ivysettings>
	END
    {
        echo '<ivy-module version="2.0" xmlns:m="m"><info organisation="mitpack" module="hadoop"/><dependencies>'
        while read -r group name version sum classifier; do
            echo "<dependency org='$group' name='$name' rev='$version'>"
            echo "<artifact name='$name' type='jar' ${classifier:+m:classifier=\"$classifier\"}/></dependency>"
        done <"$SUITE/jars.txt"
        echo '</dependencies></ivy-module>'
    } >ivy.xml
    "$JDK/bin/java" -XX:-UsePerfData -Duser.home="$PWD" "${trust[@]}" -jar /usr/share/java/ivy.jar -warn \
        -settings settings.xml -ivy ivy.xml -retrieve 'jars/[artifact]-[revision](-[classifier]).jar' | tr -s .
    while read -r group name version sum classifier; do
        jar=jars/$name-$version${classifier:+-$classifier}.jar
        echo "$sum  $jar" | sha256sum --check
        install -D -m 644 "$jar" "$SHARE/$jar"
        note_package "maven/$group/$name" "$version"
    done <"$SUITE/jars.txt"
    # The other jars hold their own licence texts.
    install -m 644 /usr/share/doc/libslf4j-java/copyright "$SHARE/jars/slf4j-copyright"
}

# What only YARN's servers and Hadoop's unit tests use. YARN itself stays: the jar's service lists name its classes.
prune_jars() {
    local shaded=org/apache/hadoop/shaded
    zip -q -d "$SHARE"/jars/hadoop-client-minicluster-*.jar 'TERMINAL/*' '*/bytebuddy/*' \
        "$shaded/org/"{mockito,ehcache,eclipse/persistence}'/*' "$shaded/com/"{microsoft,sun/jna}'/*'
}

build_classes() {
    "$JDK/bin/javac" -J-XX:-UsePerfData -Xlint:all,-classfile,-path -Werror -proc:none -cp "$SHARE/jars/*" \
        -d "$SHARE/classes" "$SUITE"/src/*.java
}

# The libraries of java.desktop are left out: Hadoop and Jetty want only its java.beans.
link_runtime() {
    local modules=java.desktop,java.instrument,java.management,java.naming,java.rmi,java.security.jgss
    modules+=,java.security.sasl,java.sql,jdk.management,jdk.security.auth,jdk.unsupported
    "$JDK/bin/jlink" -J-XX:-UsePerfData --add-modules "$modules" \
        --strip-java-debug-attributes --no-header-files --no-man-pages --generate-cds-archive --output "$SHARE/jre"
    rm -f "$SHARE"/jre/lib/lib{awt*,jawt,fontmanager,javajpeg,jsound,lcms,mlib_image,splashscreen}.so
    # It serves heaps of over 32 GiB.
    rm -f "$SHARE/jre/lib/server/classes_nocoops.jsa"
    # It holds whichever authorities the build trusted, and nothing here speaks TLS.
    rm -f "$SHARE/jre/lib/security/cacerts"
    install -m 644 /usr/share/doc/openjdk-21-jre-headless/copyright "$SHARE/jre/legal"
    note_package debian/openjdk-21 "$(dpkg-query -W -f '${Version}' openjdk-21-jdk-headless)"
}

JDK=/usr/lib/jvm/java-21-openjdk-$(dpkg --print-architecture)
fetch_jars
prune_jars
build_classes
link_runtime
